// Write Retick game rules in C. A script is ordinary code with ordinary state: the host snapshots its memory, so
// statics and what `malloc` gave all roll back, save and replay by themselves. `printf` writes to the host's log.
//
// An ability script defines `rules`, a variant script also `game`, and a scoring script `attributes`.
// Durations are in milliseconds of match time. What a pointer from this SDK points at lasts until the system returns.
// Its strings end with a zero. Names that end in `_`, and `abi.h`, are its own.
// A script with rigid bodies also includes `retick/physics.h`.

#pragma once

#include "retick/caster.h"
#include "retick/common.h"
#include "retick/data.h"
#include "retick/game.h"
#include "retick/log.h"
#include "retick/profile.h"
#include "retick/rules.h"
#include "retick/scoring.h"
#include "retick/vec2.h"
#include "retick/view.h"
#include "retick/world.h"
