local function cost(line) return line.price * line.count end
local function discount(total)
  if total > 1000 then return total // 10
  elseif total > 500 then return total // 20
  else return 0 end end
local function shipping(total, express)
  if express then return 25
  elseif total > 100 then return 0
  else return 5 end end
local lines = {
  { name = "desk", price = 400, count = 2 },
  { name = "lamp", price = 35, count = 4 },
  { name = "chair", price = 150, count = 2 },
}
local total, large = 0, 0
for _, line in lines do total += cost(line) end
for _, line in lines do
  if cost(line) > 200 then large += 1 end end
local express = large > 1
return total - discount(total) + shipping(total, express) - 7
