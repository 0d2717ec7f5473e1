-- SPDX-License-Identifier: MIT
local function tree(depth)
	if depth == 0 then return {} end
	return { tree(depth - 1), tree(depth - 1) }
end

local kept = {}
for round = 1, 300 do
	local words = {}
	for i = 1, 400 do words[i] = ("w%d:%d"):format(round, i):rep(i % 7 + 1) end
	kept[round % 40] = { tree(round % 4 + 7), words, table.concat(words) }
end
print(#kept)
