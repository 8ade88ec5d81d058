local total = 0
for i = 0, 9999999 do total += i % 7 end
return total
