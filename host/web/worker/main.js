// The worker in which a page runs a match: as a peer, from a recording, or with no server at all.
// Scripts are someone else's code. Here they cannot reach the page, and an endless loop cannot hang it.

import { Datagrams } from "./datagrams.js";
import { Files, Session } from "./engine/engine.js";
import { cacheFile, cachedFiles } from "./file-cache.js";
import { download, loadEngine } from "./load.js";
import { LoadMeter } from "./load-meter.js";

/** @import { News, Order, Start } from "./messages.js" */

const HEARTBEAT_MS = 250;
/** While it is behind, it works for this long before it looks for new orders. */
const SLICE_MS = 8;

/** @type {Session | null} */
let session = null;
/** @type {Datagrams | null} */
let datagrams = null;
/** Only a peer has one, since only a peer can leave the work to the server. @type {LoadMeter | null} */
let loadMeter = null;
let isPaused = false;
let hasStopped = false;
let timer = 0;
/** A timer would wait for 4 ms at the least. */
const atOnce = new MessageChannel();
let isWaking = false;

/** Orders wait for those before them, the first of which waits for the engine. */
let lastOrder = loadEngine().then(() => tell({ type: "loaded" }), stop);
addEventListener("message", ({ data }) => {
  lastOrder = lastOrder.then(() => obey(data)).catch(stop);
});
atOnce.port1.onmessage = () => {
  isWaking = false;
  update();
};
setInterval(() => tell({ type: "heartbeat", usesWebTransport: datagrams?.works ?? false }), HEARTBEAT_MS);

/** What a session calls. The bytes are only lent. */
const page = {
  reply: (/** @type {string} */ json) => tell({ type: "reply", json }),
  view: (/** @type {Uint8Array} */ bytes) => tell({ type: "view", bytes: bytes.slice() }),
  message: (/** @type {Uint8Array} */ bytes) => tell({ type: "packet", isDatagram: false, bytes: bytes.slice() }),
  /** @param {Uint8Array} bytes */
  datagram(bytes) {
    datagrams?.send(bytes.slice());
    if (!datagrams?.works) tell({ type: "packet", isDatagram: true, bytes: bytes.slice() });
  },
  /**
   * @param {string} hash
   * @param {Uint8Array} bytes
   */
  file: (hash, bytes) => tell({ type: "asset", hash, bytes: bytes.slice() }),
};

/** @param {Order} order */
async function obey(order) {
  if (hasStopped) return;
  if (order.type === "request") session?.request(performance.now(), order.json);
  else if (order.type === "pause") isPaused = order.isPaused;
  else if (order.type !== "packet") session = await start(order);
  else if (order.isDatagram) session?.datagram(performance.now(), order.bytes);
  else session?.message(performance.now(), order.bytes);
  wake();
}

/** @param {Start} order */
async function start(order) {
  if (order.type === "replay") return Session.replay(page, await fetchBytes(order.url));
  if (order.type === "solo") {
    const files = gather(await Promise.all(order.urls.map(fetchBytes)));
    const [seed] = crypto.getRandomValues(new Uint32Array(1));
    return Session.solo(page, order.launch, files, order.people, seed);
  }
  loadMeter = new LoadMeter(performance.now());
  if (order.datagrams) {
    datagrams = new Datagrams(order.datagrams, (bytes) =>
      obey({ type: "packet", isDatagram: true, bytes }).catch(stop),
    );
  }
  const cached = gather(await cachedFiles(order.files));
  const file = (/** @type {string} */ hash, /** @type {Uint8Array} */ bytes) => cacheFile(hash, bytes.slice());
  return Session.peer({ ...page, file }, order.seat, cached, performance.now());
}

/** Updates once the orders that have already come are read, so that a burst of them costs one rollback. */
function wake() {
  if (!isWaking) atOnce.port2.postMessage(null);
  isWaking = true;
}

function update() {
  clearTimeout(timer);
  if (!session || isPaused || hasStopped) return;
  const began = performance.now();
  try {
    let now = began;
    let deadline;
    do {
      deadline = session.update(now) ?? Infinity;
      now = performance.now();
    } while (deadline <= now && now - began < SLICE_MS);

    loadMeter?.add(began, now);
    if (loadMeter?.isOverloaded) throw new Error("this device is too slow for the match");
    if (deadline <= now) wake();
    else if (deadline < Infinity) timer = setTimeout(update, Math.ceil(deadline - now));
  } catch (error) {
    stop(error);
  }
}

/** @param {unknown} error */
function stop(error) {
  hasStopped = true;
  tell({ type: "stopped", reason: error instanceof Error ? error.message : String(error) });
}

/** @param {News} news */
function tell(news) {
  postMessage(news, { transfer: "bytes" in news ? [news.bytes.buffer] : [] });
}

/** @param {string} url */
async function fetchBytes(url) {
  const response = await download(url);
  return new Uint8Array(await response.arrayBuffer());
}

/** @param {Uint8Array[]} contents */
function gather(contents) {
  const files = new Files();
  for (const bytes of contents) files.add(bytes);
  return files;
}
