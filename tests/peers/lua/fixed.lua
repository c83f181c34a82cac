-- Lua 5.4 has 64-bit integers. Its division rounds down, where the rule's rounds towards zero.
local fields = { ... }

return function()
    local xs, ys, vxs, vys, sqrt = fields[1], fields[2], fields[3], fields[4], math.sqrt
    for i = 1, #xs do
        local x, y = xs[i], ys[i]
        local squared = x * x + y * y + 1
        local cubed = (squared >> 20) * (sqrt(squared) // 1 | 0) + 1
        local vx, vy = vxs[i], vys[i]
        if x < 0 then vx = vx + x * -0x4000000 // cubed else vx = vx - x * 0x4000000 // cubed end
        if y < 0 then vy = vy + y * -0x4000000 // cubed else vy = vy - y * 0x4000000 // cubed end
        xs[i] = x + vx
        ys[i] = y + vy
        vxs[i] = vx
        vys[i] = vy
    end
end
