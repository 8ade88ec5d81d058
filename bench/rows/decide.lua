-- wrk script: conversations of ten requests, 256 under way at once. Each looks an order up, reports the result, and
-- asks for eight refunds, of which the last is refused. The argument keeps one run's names apart from another's.
-- wrk asks for one request that it never sends.
local run, sent = "", -1
local headers = { ["Content-Type"] = "application/json", ["Authorization"] = "Bearer agent" }

function init(args) run = args[1] end

function request()
  local step, conversation = math.floor(sent / 256) % 10, math.floor(sent / 2560) * 256 + sent % 256
  local opening = string.format('{"conversation":"%s-%08d",', run, conversation)
  sent = sent + 1
  if step == 0 then
    return wrk.format("POST", "/v1/decide", headers, opening .. '"id":"0","tool":"get_order","arguments":{"order_id":"A"}}')
  elseif step == 1 then
    local order = [["{\"id\":\"A\",\"status\":\"delivered\",\"total\":28}"]]
    return wrk.format("POST", "/v1/result", headers, opening .. '"id":"0","failed":false,"text":' .. order .. "}")
  end
  local call = string.format('"id":"%d","tool":"refund","arguments":{"order_id":"A","amount":%d}}', step, step - 1)
  return wrk.format("POST", "/v1/decide", headers, opening .. call)
end

function done(summary)
  local errors = summary.errors
  print(summary.requests / summary.duration * 1e6, errors.status + errors.connect + errors.read + errors.timeout)
end
