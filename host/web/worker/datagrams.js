// A peer's datagrams by WebTransport. While none arrive that way, the caller sends its own by the WebSocket as well.

/** @import { DatagramOffer } from "../protocol.js" */

/** The server judges by the same time. */
const FRESH_MS = 300;

export class Datagrams {
  #heardAt = -Infinity;
  /** @type {WritableStreamDefaultWriter | null} */
  #writer = null;

  /**
   * @param {DatagramOffer} offer
   * @param {(bytes: Uint8Array) => void} receive
   */
  constructor(offer, receive) {
    // A browser without WebTransport, a page on plain HTTP and a blocked port all end here.
    this.#run(offer, receive).catch(() => (this.#writer = null));
  }

  /** Whether datagrams have come this way lately. */
  get works() {
    return performance.now() - this.#heardAt < FRESH_MS;
  }

  /** @param {Uint8Array} bytes */
  send(bytes) {
    // It may be lost like any other.
    this.#writer?.write(bytes).catch(() => {});
  }

  /**
   * @param {DatagramOffer} offer
   * @param {(bytes: Uint8Array) => void} receive
   */
  async #run({ url, certificate }, receive) {
    const serverCertificateHashes = [{ algorithm: "sha-256", value: new Uint8Array(certificate) }];
    const transport = new WebTransport(url, { serverCertificateHashes });
    transport.closed.catch(() => {});
    await transport.ready;
    /** @type {WebTransportDatagramDuplexStream & { createWritable?: () => WritableStream }} */
    const stream = transport.datagrams;
    // Safari has only the first, and Chrome only the second.
    this.#writer = (stream.createWritable?.() ?? stream.writable).getWriter();
    const reader = stream.readable.getReader();
    for (let next = await reader.read(); !next.done; next = await reader.read()) {
      this.#heardAt = performance.now();
      receive(next.value);
    }
  }
}
