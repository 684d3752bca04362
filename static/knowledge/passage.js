document.querySelector("#passage")?.scrollIntoView({ block: "center" });
