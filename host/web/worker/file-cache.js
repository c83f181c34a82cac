// Scripts, maps and assets by their hashes, kept between matches. A browser may refuse storage or empty it at any time,
// and the peer then fetches them again.

/** The files that were used longest ago are dropped past this size. */
const MOST_BYTES = 128 << 20;

/** @typedef {{ hash: string, size: number, usedAt: number }} Use */

/** @type {Promise<IDBDatabase> | undefined} */
let database;

/**
 * Those of these files that are here.
 * @param {string[]} hashes
 * @returns {Promise<Uint8Array[]>}
 */
export async function cachedFiles(hashes) {
  try {
    const { files, uses } = await openStores();
    const found = [];
    for (const hash of hashes) {
      /** @type {Uint8Array | undefined} */
      const bytes = await resultOf(files.get(hash));
      if (!bytes) continue;
      found.push(bytes);
      uses.put({ hash, size: bytes.length, usedAt: Date.now() });
    }
    return found;
  } catch {
    return [];
  }
}

/**
 * @param {string} hash
 * @param {Uint8Array} bytes
 */
export async function cacheFile(hash, bytes) {
  try {
    const { files, uses } = await openStores();
    files.put(bytes, hash);
    uses.put({ hash, size: bytes.length, usedAt: Date.now() });
    /** @type {Use[]} */
    const all = await resultOf(uses.getAll());
    let total = 0;
    for (const use of all.sort((a, b) => b.usedAt - a.usedAt)) {
      total += use.size;
      if (total <= MOST_BYTES) continue;
      files.delete(use.hash);
      uses.delete(use.hash);
    }
  } catch {
    // See the top of this file.
  }
}

/** The uses are apart from the files, so that they can all be read without those. */
async function openStores() {
  if (!database) {
    const request = indexedDB.open("retick-files");
    request.onupgradeneeded = () => {
      request.result.createObjectStore("files");
      request.result.createObjectStore("uses", { keyPath: "hash" });
    };
    database = resultOf(request);
  }
  const transaction = (await database).transaction(["files", "uses"], "readwrite");
  return { files: transaction.objectStore("files"), uses: transaction.objectStore("uses") };
}

/**
 * @template T
 * @param {IDBRequest<T>} request
 * @returns {Promise<T>}
 */
function resultOf(request) {
  return new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });
}
