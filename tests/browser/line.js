// A loopback proxy that delays and counts the bytes between a page and its server.

import { once } from "node:events";
import { connect, createServer } from "node:net";

/**
 * @typedef {object} Line
 * @property {string} url the page, by way of the proxy
 * @property {{ toPage: number, fromPage: number }} bytes so far, over all connections
 * @property {() => void} close
 */

/**
 * @param {string} url a server on 127.0.0.1
 * @param {number} roundTripMs
 * @returns {Promise<Line>}
 */
export async function openLine(url, roundTripMs) {
  const bytes = { toPage: 0, fromPage: 0 };
  /** @type {Set<import("node:net").Socket>} */
  const sockets = new Set();
  /**
   * Timers of one length fire in the order that they were set, so the bytes keep theirs.
   * @param {import("node:net").Socket} from
   * @param {import("node:net").Socket} to
   * @param {keyof typeof bytes} way
   */
  const carry = (from, to, way) => {
    sockets.add(from);
    from.on("data", (data) => {
      bytes[way] += data.length;
      setTimeout(() => to.writable && to.write(data), roundTripMs / 2);
    });
    from.on("error", () => from.destroy());
    from.on("close", () => setTimeout(() => to.end(), roundTripMs / 2));
  };
  const proxy = createServer({ noDelay: true }, (page) => {
    const server = connect({ host: "127.0.0.1", port: Number(new URL(url).port), noDelay: true });
    carry(page, server, "fromPage");
    carry(server, page, "toPage");
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  const close = () => {
    proxy.close();
    for (const socket of sockets) socket.destroy();
  };
  return { url: `http://127.0.0.1:${proxy.address().port}/`, bytes, close };
}
