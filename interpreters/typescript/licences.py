"""Prints the licence of each crate in the TypeScript tool. `../build` runs it."""

import json
import subprocess
from pathlib import Path

MANIFEST = ["--locked", "--manifest-path", str(Path(__file__).with_name("Cargo.toml"))]


def cargo(*arguments: str) -> str:
    return subprocess.run(["cargo", *arguments, *MANIFEST], check=True, capture_output=True, text=True).stdout


def main() -> None:
    # Macros and build scripts leave none of their own code in the module.
    tree = cargo("tree", "--target", "wasm32-unknown-unknown", "--edges", "normal,no-proc-macro", "--prefix", "none")
    linked = {tuple(line.split()[:2]) for line in tree.splitlines()}
    # Many crates have the same text, which is printed once.
    crates_by_text: dict[str, list[str]] = {}
    for package in json.loads(cargo("metadata", "--format-version", "1"))["packages"]:
        if not package["source"] or (package["name"], f"v{package['version']}") not in linked:
            continue
        folder = Path(package["manifest_path"]).parent
        files = sorted(file for file in folder.glob("LICEN[CS]E*") if file.is_file())
        # Where a crate offers the choice, we take Apache-2.0.
        if "Apache-2.0" in package["license"] and "AND" not in package["license"]:
            text = "Apache-2.0, whose text is in LICENSE-APACHE."
        else:
            text = "\n".join(file.read_text() for file in files) or package["license"]
        crates_by_text.setdefault(text.strip(), []).append(package["name"])
    for text, crates in crates_by_text.items():
        print(f"== {', '.join(crates)}\n{text}\n")


main()
