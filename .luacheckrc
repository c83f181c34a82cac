std = "lua54"
max_line_length = 120
-- Methods of one class take `self` alike, whether or not they read it.
self = false
