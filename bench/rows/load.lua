-- wrk script: posts the file named by its argument, with a new number at each @UNIQUE@, and counts wrong answers.
local parts, sent, conversations, threads = {}, 0, 0, {}
wrong = 0

function setup(thread) table.insert(threads, thread) end

function init(args)
  for part in (io.open(args[1]):read("*a") .. "@UNIQUE@"):gmatch("(.-)@UNIQUE@") do table.insert(parts, part) end
  sent, conversations = os.time() * 1e6, tonumber(args[2])
end

function request()
  sent = sent + 1
  local headers = { ["Content-Type"] = "application/json", ["Authorization"] = "Bearer bench" }
  if conversations > 0 then headers["X-Seamgate-Conversation"] = "bench-" .. sent % conversations end
  return wrk.format("POST", nil, headers, table.concat(parts, string.format("%.0f", sent)))
end

function response(status, _, body)
  if status ~= 200 or not body:find("A-1001", 1, true) then wrong = wrong + 1 end
end

function done(summary, latency)
  local errors = summary.errors
  local failed = threads[1]:get("wrong") + errors.connect + errors.read + errors.write + errors.timeout
  print(string.format("%f %f %d", summary.requests / summary.duration * 1e6, latency:percentile(50), failed))
end
