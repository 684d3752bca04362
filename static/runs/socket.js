// A socket of JSON frames that connects again when it drops.
const LOGGED_OUT = 4401;
const FINAL = [4400, 4404];
const FIRST_WAIT_MS = 250;
const LONGEST_WAIT_MS = 5000;

export class Socket {
  #socket;
  #timer;
  #failures = 0;

  // `path` is a function, so that each connection can say where the last one stopped.
  constructor(path, { onFrame, onDrop = () => {} }) {
    Object.assign(this, { path, onFrame, onDrop });
    this.#connect();
  }

  // False if it could not be sent.
  send(frame) {
    const isOpen = this.#socket.readyState === WebSocket.OPEN;
    if (isOpen) this.#socket.send(JSON.stringify(frame));
    return isOpen;
  }

  close() {
    clearTimeout(this.#timer);
    this.#socket.onclose = null;
    this.#socket.close();
  }

  #connect() {
    this.#socket = new WebSocket(location.origin.replace("http", "ws") + this.path());
    this.#socket.onmessage = ({ data }) => {
      this.#failures = 0;
      this.onFrame(JSON.parse(data));
    };
    this.#socket.onclose = ({ code }) => {
      if (code !== LOGGED_OUT && !FINAL.includes(code)) {
        const wait = Math.min(FIRST_WAIT_MS * 2 ** this.#failures++, LONGEST_WAIT_MS);
        // Spread out, so that a restarted server does not get every page back in the same moment.
        this.#timer = setTimeout(() => this.#connect(), wait * (0.5 + Math.random() / 2));
      }
      this.onDrop();
    };
  }
}
