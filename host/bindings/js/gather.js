// Copies the package's files from the built-in page, whose modules they are. `npm pack` runs it.

import { cpSync, rmSync } from "node:fs";

const root = new URL("../../../", import.meta.url);
const dist = new URL("dist/", import.meta.url);

rmSync(dist, { recursive: true, force: true });
for (const name of ["client", "worker", "protocol.d.ts"]) {
  cpSync(new URL(`host/web/${name}`, root), new URL(name, dist), { recursive: true });
}
for (const name of ["LICENSE-APACHE", "LICENSE-MIT"]) cpSync(new URL(name, root), new URL(name, dist));
