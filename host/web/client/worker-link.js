// The page's link to a worker that runs a match. It looks like the link to a server, and gives the same replies and views.

/** @import { Reply, Request } from "../protocol.js" */
/** @import { News, Order, Packet } from "../worker/messages.js" */

const CHECK_MS = 250;
/** The requests that a worker answers, besides choices. */
const UNDERSTOOD = ["input", "replay", "ack", "restart-views", "own-components"];

/**
 * @typedef {object} WorkerListener
 * @property {() => void} loaded the worker is ready for its first order
 * @property {(reply: Reply) => void} reply
 * @property {(view: Uint8Array) => void} view
 * @property {(reason: string) => void} stopped nothing comes after this
 * @property {(packet: Packet) => void} [packet] for the server
 */

export class WorkerLink {
  roundTrip = NaN;
  bytesReceived = 0;
  usesWebTransport = false;
  /** A worker that is silent for this long is stopped. At first it may be fetching and compiling. */
  patienceMs = 120000;
  /** The assets that the worker has handed over, by their addresses. @type {Map<string, Uint8Array<ArrayBuffer>>} */
  #assets = new Map();
  /** @type {Worker | null} */
  #worker = null;
  #silentChecks = 0;
  #checking;
  #listener;

  /** @param {WorkerListener} listener */
  constructor(listener) {
    this.#listener = listener;
    this.#checking = setInterval(() => this.#check(), CHECK_MS);
    try {
      this.#worker = new Worker(new URL("../worker/main.js", import.meta.url), { type: "module" });
      this.#worker.onmessage = ({ data }) => this.#receive(data);
      this.#worker.onerror = () => this.#stop("the browser could not start a worker");
    } catch {
      // The listener is called only once its owner has this link.
      queueMicrotask(() => this.#stop("this browser has no workers"));
    }
  }

  /** @param {Order} order */
  order(order) {
    this.#worker?.postMessage(order);
  }

  /** @param {Request & { seat?: number }} request */
  send(request) {
    const isChoice = request.type === "motion" && request.motion.type === "choose";
    const isUnderstood = isChoice || UNDERSTOOD.includes(request.type);
    if (isUnderstood) this.order({ type: "request", json: JSON.stringify(request) });
    return isUnderstood;
  }

  /** Ends the worker, even in the middle of a script. */
  close() {
    clearInterval(this.#checking);
    if (!this.#worker) return;
    this.#worker.onmessage = this.#worker.onerror = null;
    this.#worker.terminate();
    this.#worker = null;
  }

  /** @param {News} news */
  #receive(news) {
    this.#silentChecks = 0;
    switch (news.type) {
      case "loaded":
        return this.#listener.loaded();
      case "reply":
        return this.#listener.reply(this.#withAssets(JSON.parse(news.json)));
      case "view":
        this.send({ type: "ack" });
        return this.#listener.view(news.bytes);
      case "packet":
        return this.#listener.packet?.(news);
      case "asset":
        return this.#assets.set(`assets/${news.hash}`, news.bytes);
      case "heartbeat":
        return (this.usesWebTransport = news.usesWebTransport);
      case "stopped":
        return this.#stop(news.reason);
    }
  }

  /** @param {Reply} reply */
  #withAssets(reply) {
    if (reply.type !== "match") return reply;
    const assets = reply.assets.map((asset) => {
      const bytes = this.#assets.get(asset.url);
      return bytes ? { ...asset, blob: new Blob([bytes], { type: asset.type }) } : asset;
    });
    return { ...reply, assets };
  }

  // Counting checks rather than seconds keeps a page that was itself held up from blaming its worker.
  #check() {
    this.#silentChecks++;
    if (this.#silentChecks * CHECK_MS > this.patienceMs) this.#stop("the match stopped answering");
  }

  /** @param {string} reason */
  #stop(reason) {
    this.close();
    this.#listener.stopped(reason);
  }
}
