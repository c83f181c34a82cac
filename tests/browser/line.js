// Loopback proxies that delay, lose and count what passes between players and their server.

import { createSocket } from "node:dgram";
import { once } from "node:events";
import { connect, createServer } from "node:net";

/**
 * @typedef {object} Conditions
 * @property {number} [roundTripMs]
 * @property {number} [jitterMs] the most by which a trip one way is shorter or longer
 * @property {number} [loss] the share of datagrams that are lost, each way. TCP sends those again, a round trip late
 */

/** One port for the page and its WebSocket, and one for QUIC and WebTransport. */
export class Line {
  /** So far, over all connections. */
  bytes = { down: 0, up: 0 };
  blocksUdp = false;
  #serverPort = 0;
  #stream = createServer({ noDelay: true }, (player) => this.#carryStream(player));
  #datagrams = createSocket("udp4", (bytes, from) => this.#carryDatagram(bytes, from.port));
  /** The socket that stands for each of the players' UDP ports. @type {Map<number, import("node:dgram").Socket>} */
  #standIns = new Map();
  /** @type {Set<import("node:net").Socket>} */
  #sockets = new Set();
  #isClosed = false;
  #seed = 1;

  /** @param {Conditions} conditions */
  static async open(conditions = {}) {
    const line = Object.assign(new Line(), { conditions: { roundTripMs: 0, jitterMs: 0, loss: 0, ...conditions } });
    await once(line.#stream.listen(0, "127.0.0.1"), "listening");
    await once(line.#datagrams.bind(0, "127.0.0.1"), "listening");
    return line;
  }

  /** The page, by way of this line. */
  get url() {
    return `http://127.0.0.1:${this.#stream.address().port}/`;
  }

  /** What makes a server send its players' datagrams this way. */
  get config() {
    return `quic.public_address = "127.0.0.1:${this.#datagrams.address().port}"`;
  }

  /** @param {string} url a server on 127.0.0.1 */
  leadTo(url) {
    this.#serverPort = Number(new URL(url).port);
  }

  close() {
    this.#isClosed = true;
    for (const socket of [this.#stream, this.#datagrams, ...this.#standIns.values()]) socket.close();
    for (const socket of this.#sockets) socket.destroy();
  }

  #carryStream(player) {
    const server = connect({ host: "127.0.0.1", port: this.#serverPort, noDelay: true });
    this.#pipe(player, server, "up");
    this.#pipe(server, player, "down");
  }

  #pipe(from, to, way) {
    this.#sockets.add(from);
    let earlier = Promise.resolve();
    // Bytes keep their order, so those that are late hold up the rest.
    const inTurn = (delayMs, deed) => {
      const due = new Promise((resolve) => setTimeout(resolve, delayMs));
      earlier = Promise.all([earlier, due]).then(deed);
    };
    from.on("data", (data) => {
      this.bytes[way] += data.length;
      const repeatMs = this.#isLost() ? this.conditions.roundTripMs : 0;
      inTurn(this.#tripMs() + repeatMs, () => to.writable && to.write(data));
    });
    from.on("error", () => from.destroy());
    from.on("close", () => inTurn(this.#tripMs(), () => to.end()));
  }

  #carryDatagram(bytes, playerPort) {
    if (!this.#standIns.has(playerPort)) {
      const standIn = createSocket("udp4", (answer) => this.#send(this.#datagrams, answer, playerPort, "down"));
      this.#standIns.set(playerPort, standIn.bind(0, "127.0.0.1"));
    }
    this.#send(this.#standIns.get(playerPort), bytes, this.#serverPort, "up");
  }

  #send(socket, bytes, port, way) {
    this.bytes[way] += bytes.length;
    if (this.blocksUdp || this.#isLost()) return;
    setTimeout(() => this.#isClosed || socket.send(bytes, port, "127.0.0.1"), this.#tripMs());
  }

  #tripMs() {
    const { roundTripMs, jitterMs } = this.conditions;
    return roundTripMs / 2 + jitterMs * (2 * this.#random() - 1);
  }

  #isLost() {
    return this.#random() < this.conditions.loss;
  }

  #random() {
    this.#seed = (this.#seed * 48271) % 2147483647;
    return this.#seed / 2147483647;
  }
}
