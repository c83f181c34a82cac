// The WebSocket to the server: it reconnects by itself and measures the round trip.

/** @import { Reply, Request } from "../protocol.js" */

/** What a binary message begins with if it is not a view, but a packet of the page's peer. */
const DATAGRAM = [0x80, 0];
const MESSAGE = [0x81, 0];

/** The code with which the server closes a socket that has broken its rules. */
const POLICY_VIOLATION = 1008;

const PING_MS = 1000;
const MOST_UNANSWERED_PINGS = 6;
const RETRY_MS = [250, 500, 1000, 2000, 4000];

/**
 * @typedef {object} Listener
 * @property {() => void} opened
 * @property {(complaint: string | null) => void} lost with the rule that was broken, if the server has named one
 * @property {(reply: Reply) => void} reply
 * @property {(view: Uint8Array) => void} view
 * @property {(isDatagram: boolean, bytes: Uint8Array) => void} [packet]
 */

export class Link {
  /** In milliseconds, smoothed. */
  roundTrip = NaN;
  bytesReceived = 0;
  /** @type {WebSocket | null} */
  #socket = null;
  #listener;
  #url;
  #failures = 0;
  #unanswered = 0;
  #closed = false;
  #pinging;

  /**
   * @param {Listener} listener
   * @param {string | URL} url a whole address, in which `http` stands for `ws`
   */
  constructor(listener, url) {
    this.#url = new URL(url);
    this.#url.protocol = this.#url.protocol.replace("http", "ws");
    this.#listener = listener;
    this.#connect();
    this.#pinging = setInterval(() => this.#ping(), PING_MS);
  }

  /**
   * Sends a request unless the link is down, and says whether it did.
   * @param {Request} request
   */
  send(request) {
    if (this.#socket?.readyState !== WebSocket.OPEN) return false;
    this.#socket.send(JSON.stringify(request));
    return true;
  }

  /**
   * Sends a packet of the page's peer, unless the link is down.
   * @param {boolean} isDatagram
   * @param {Uint8Array} bytes
   */
  sendPacket(isDatagram, bytes) {
    if (this.#socket?.readyState !== WebSocket.OPEN) return;
    this.#socket.send(Uint8Array.of(...(isDatagram ? DATAGRAM : MESSAGE), ...bytes));
  }

  /** Closes the link for good. */
  close() {
    this.#closed = true;
    clearInterval(this.#pinging);
    this.#drop();
  }

  #connect() {
    if (this.#closed) return;
    const socket = (this.#socket = new WebSocket(this.#url));
    socket.binaryType = "arraybuffer";
    this.#unanswered = 0;
    socket.onopen = () => {
      this.#listener.opened();
      this.#ping();
    };
    socket.onmessage = (message) => this.#receive(message.data);
    socket.onclose = ({ code, reason }) => this.#drop(code === POLICY_VIOLATION ? reason : null);
  }

  /** @param {string | ArrayBuffer} data */
  #receive(data) {
    this.#unanswered = 0;
    if (typeof data !== "string") {
      this.bytesReceived += data.byteLength;
      return this.#receiveBinary(new Uint8Array(data));
    }
    this.bytesReceived += data.length;
    /** @type {Reply} */
    const reply = JSON.parse(data);
    if (reply.type === "pong") {
      const sample = performance.now() - reply.at;
      this.roundTrip = Number.isNaN(this.roundTrip) ? sample : this.roundTrip + (sample - this.roundTrip) / 3;
      this.#failures = 0;
    } else {
      this.#listener.reply(reply);
    }
  }

  /** @param {Uint8Array} bytes */
  #receiveBinary(bytes) {
    const kind = [DATAGRAM, MESSAGE].find((mark) => mark.every((byte, index) => byte === bytes[index]));
    if (kind) return this.#listener.packet?.(kind === DATAGRAM, bytes.subarray(kind.length));
    this.send({ type: "ack" });
    this.#listener.view(bytes);
  }

  // Counting pings rather than seconds keeps a background tab, whose timers crawl, from giving up.
  #ping() {
    if (!this.#socket) return;
    if (++this.#unanswered > MOST_UNANSWERED_PINGS) this.#drop();
    else this.send({ type: "ping", at: performance.now() });
  }

  /** @param {string | null} complaint */
  #drop(complaint = null) {
    const socket = this.#socket;
    if (!socket) return;
    socket.onopen = socket.onmessage = socket.onclose = null;
    socket.close();
    this.#socket = null;
    this.roundTrip = NaN;
    if (this.#closed) return;
    this.#listener.lost(complaint);
    setTimeout(() => this.#connect(), RETRY_MS[Math.min(this.#failures++, RETRY_MS.length - 1)]);
  }
}
