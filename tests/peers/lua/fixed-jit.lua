-- LuaJIT's numbers are doubles, in which every integer of this rule is exact.
local fields = { ... }

return function()
    local xs, ys, vxs, vys = fields[1], fields[2], fields[3], fields[4]
    local sqrt, floor, ceil, min, max = math.sqrt, math.floor, math.ceil, math.min, math.max
    for i = 1, #xs do
        local x, y = xs[i], ys[i]
        local squared = x * x + y * y + 1
        local cubed = floor(squared / 0x100000) * floor(sqrt(squared)) + 1
        local ax, ay = x * 0x4000000 / cubed, y * 0x4000000 / cubed
        -- Rounds towards zero without a branch, which would leave the trace.
        local vx, vy = vxs[i] - max(floor(ax), min(ceil(ax), 0)), vys[i] - max(floor(ay), min(ceil(ay), 0))
        xs[i] = x + vx
        ys[i] = y + vy
        vxs[i] = vx
        vys[i] = vy
    end
end
