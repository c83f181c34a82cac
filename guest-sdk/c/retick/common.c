// Generated from `guest-sdk/definitions.toml`.

#include "common.h"

rt_control RT_MOVE = {
    "move", RT_STICK, "Move", {"KeyW", "KeyA", "KeyS", "KeyD", "ArrowUp", "ArrowLeft", "ArrowDown", "ArrowRight"}};

rt_control RT_AIM = {
    "aim", RT_POINTER, "Aim", {}};
