local orders = table.create(100000)
for i = 0, 99999 do
  orders[i + 1] = { id = i, amount = i % 200, status = if i % 2 == 0 then "paid" else "open" }
end
local paid, count = {}, 0
for _, order in orders do
  if order.status == "paid" then count += 1; paid[count] = order end
end
local total = 0
for _, order in paid do total += order.amount end
return total
