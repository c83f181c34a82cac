// Fetches the simulation, which is a compressed WebAssembly module.

import init from "./engine/engine.js";

/** @param {string | URL} url */
export async function download(url) {
  const response = await fetch(url);
  if (!response.ok) throw new Error(`${response.url} could not be fetched (status ${response.status})`);
  return response;
}

export async function loadEngine() {
  const packed = await download(new URL("engine/engine.bin", import.meta.url));
  const module = packed.body?.pipeThrough(new DecompressionStream("gzip"));
  await init({ module_or_path: new Response(module, { headers: { "Content-Type": "application/wasm" } }) });
}
