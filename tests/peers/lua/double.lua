local fields = { ... }

return function()
    local xs, ys, vxs, vys, sqrt = fields[1], fields[2], fields[3], fields[4], math.sqrt
    for i = 1, #xs do
        local x, y = xs[i], ys[i]
        local squared = x * x + y * y + 1.0
        local cubed = squared * sqrt(squared)
        local vx, vy = vxs[i] - 7e13 * x / cubed, vys[i] - 7e13 * y / cubed
        xs[i] = x + vx
        ys[i] = y + vy
        vxs[i] = vx
        vys[i] = vy
    end
end
