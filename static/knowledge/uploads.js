// Sends dropped or chosen files to a collection, a few at a time. One that is refused does not stop the rest.
const AT_ONCE = 3;
const zone = document.querySelector("[data-drop]");
const waiting = [];
let [sending, done, total] = [0, 0, 0];

const isHidden = (path) => /(^|\/)(\.|~\$)/.test(path);

function add(file, path) {
  if (isHidden(path)) return;
  waiting.push({ file, path });
  total += 1;
  show();
  if (sending < AT_ONCE) sendAll();
}

async function sendAll() {
  sending += 1;
  while (waiting.length) {
    const { file, path } = waiting.shift();
    const problem = await send(file, path).catch(() => "It could not be sent. Check the connection, and try again.");
    if (problem) zone.querySelector("[data-refused]").appendChild(document.createElement("li")).textContent = `${path}: ${problem}`;
    done += 1;
    show();
  }
  sending -= 1;
  if (sending) return;
  done = total = 0;
  document.body.dispatchEvent(new Event("uploaded"));
}

async function send(file, path) {
  const address = zone.dataset.drop + path.split("/").map(encodeURIComponent).join("/");
  const response = await fetch(address, { method: "PUT", body: file, headers: { "X-CSRFToken": zone.dataset.token } });
  if (response.ok) return "";
  return response.status === 413 ? "It is too large." : (await response.json()).errors[0].detail;
}

function show() {
  const line = zone.querySelector("[data-sending]");
  line.hidden = done === total;
  Object.assign(line.querySelector("progress"), { max: total, value: done });
  line.querySelector("span").textContent = `${done} of ${total} are uploaded.`;
}

async function addEntry(entry) {
  if (entry.isFile) return entry.file((file) => add(file, entry.fullPath.slice(1)));
  if (isHidden(entry.name)) return;
  const reader = entry.createReader();
  // Each read gives only some of a folder's entries.
  for (let some; (some = await new Promise((...ends) => reader.readEntries(...ends))).length; ) some.forEach(addEntry);
}

if (zone) {
  zone.addEventListener("change", ({ target }) => {
    for (const file of target.files) add(file, file.webkitRelativePath || file.name);
    target.value = "";
  });
  for (const kind of ["dragover", "dragleave", "drop"]) {
    document.addEventListener(kind, (event) => {
      if (!event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      zone.classList.toggle("over", kind === "dragover");
      for (const item of kind === "drop" ? event.dataTransfer.items : []) {
        const [entry, file] = [item.webkitGetAsEntry(), item.getAsFile()];
        if (entry) addEntry(entry);
        else if (file) add(file, file.name);
      }
    });
  }
  addEventListener("beforeunload", (event) => sending && event.preventDefault());
}
