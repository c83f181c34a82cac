//! An ability script with no SDK. Now and then, its one system prints the time and a random number.

const std = @import("std");

/// A list or a string, as the canonical ABI lays it out.
fn List(comptime T: type) type {
    return extern struct { items: ?[*]const T = null, len: usize = 0 };
}

/// The records of `declarations`. The lists that stay empty here need no element type.
const System = extern struct {
    name: List(u8),
    stage: enum(u8) { setup, input, act, motion, adjust, resolve, react, show },
    unused: [8]List(u32) = @splat(.{}),
    powers: u8 = 0,
};
const Manifest = extern struct { unused: [7]List(u32) = @splat(.{}), systems: List(System) };

const systems = [_]System{.{ .name = .{ .items = "chatter", .len = 7 }, .stage = .act }};
const manifest = Manifest{ .systems = .{ .items = &systems, .len = systems.len } };
const no_columns = List(List(u32)){};

extern "retick:rules/context@1.0.0" fn @"frame-ms"() u32;

/// The host asks only for the two empty lists that it passes to `run`, so any aligned address does.
export fn cabi_realloc(_: usize, _: usize, alignment: usize, _: usize) usize {
    return alignment;
}

export fn @"retick:rules/systems@1.0.0#describe"() *const Manifest {
    return &manifest;
}

export fn @"retick:rules/systems@1.0.0#run"(_: u32, tick: u32, _: usize, _: usize, _: usize, _: usize) *const List(List(u32)) {
    if (tick % 100 == 10) chat() catch @trap();
    return &no_columns;
}

fn chat() !void {
    const io = std.Io.Threaded.global_single_threaded.io();
    var random: u32 = undefined;
    io.random(std.mem.asBytes(&random));
    var buffer: [64]u8 = undefined;
    var stdout = std.Io.File.stdout().writer(io, &buffer);
    try stdout.interface.print("{d} {d} {d}\n", .{ std.Io.Clock.real.now(io).toMilliseconds(), @"frame-ms"(), random });
    try stdout.interface.flush();
}
