// Gives the exports the names that the canonical ABI wants, which AssemblyScript cannot spell.
export default class RenameExports {
  /** @param {{ addFunctionExport(internal: string, external: string): void, removeExport(name: string): void }} module */
  afterCompile(module) {
    for (const name of ["describe", "run"]) {
      module.removeExport(name);
      module.addFunctionExport(`chatter/${name}`, `retick:rules/systems@1.0.0#${name}`);
    }
  }
}
