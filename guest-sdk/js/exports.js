// Connects what a script's main module exports to the interfaces that the host calls.

/**
 * @param {Record<string, any>} main
 * @param {string} name
 */
function required(main, name) {
  if (typeof main[name] !== "function") throw new Error(`the main module must export a function named \`${name}\``);
  return main[name];
}

/**
 * Adds the interfaces of a product, and returns that product. Each loads only the modules that it needs.
 * @param {Record<string, any>} interfaces
 * @param {Record<string, any>} main
 * @param {string} [product] Without it, `main` decides.
 */
export async function addExports(interfaces, main, product) {
  product ??= main.attributes ? "scoring" : main.game ? "variant" : "ability";
  if (product === "tests") {
    interfaces.testSuite = (await import("./testing.js"))._suite;
  } else if (product === "scoring") {
    interfaces.scorer = (await import("./scoring.js")).scorerOf(required(main, "attributes")());
  } else {
    Object.assign(interfaces, (await import("./rules.js")).systemsOf(required(main, "rules")));
    interfaces.handover = (await import("./keep.js")).handover;
  }
  if (product === "variant") {
    const { definitionOf, matchmakingOf } = await import("./game.js");
    interfaces.definition = definitionOf(required(main, "game"));
    interfaces.matchmaking = matchmakingOf(required(main, "game"));
  }
  return product;
}
