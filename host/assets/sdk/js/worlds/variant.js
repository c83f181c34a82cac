// Connects a script to the `variant` world.

import * as referee from "retick:rules/referee@1.0.0";
import { exportsOf as abilityExportsOf } from "./ability.js";
import { definitionOf } from "../game.js";
import { host } from "../host.js";

Object.assign(host, { referee });

/** @param {Record<string, any>} main */
export const exportsOf = (main) => ({ ...abilityExportsOf(main), definition: definitionOf(main) });
