// Whether a key belongs to an input method. Safari ends the composition before it reports the Enter that confirmed it,
// so there only the old key code says so.
export const isComposing = (event) => event.isComposing || event.keyCode === 229;
