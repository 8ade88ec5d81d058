-- Plays 256 shop conversations at a time through the plain HTTP door. Each has 20 events, one refusal and up to 3 holds.
local AT_ONCE, STEPS, sent, round = 256, 20, 0, ""
local TALK = string.rep("I would like to return the keyboard that came last week. ", 4)

function init(arguments)
  round = arguments[1]
end

function request()
  local step = math.floor(sent / AT_ONCE) % STEPS
  local conversation = string.format("%s-%d-%d", round, sent / (AT_ONCE * STEPS), sent % AT_ONCE)
  local order = string.format("%s-%d", conversation, step / 5)
  local refund = string.format('"tool":"refund","arguments":{"order_id":"%s","amount":20}', order)
  local found = string.format([[{\"id\":\"%s\",\"status\":\"%s\",\"total\":90}]], order, step < 5 and "lost" or "delivered")
  local route, fields = unpack(({
    { "observe", string.format('"role":"user","text":"%s%s"', TALK, order) },
    { "decide", string.format('"id":"%s","tool":"get_order","arguments":{"order_id":"%s"}', order, order) },
    { "result", string.format('"id":"%s","text":"%s"', order, found) },
    { "decide", string.format('"id":"r%s",%s', order, refund) },
    { "observe", string.format('"role":"model","text":"%s%s"', order, TALK) },
  })[step % 5 + 1])
  sent = sent + 1
  local body = string.format('{"conversation":"%s",%s}', conversation, fields)
  return wrk.format("POST", "/v1/" .. route, { Authorization = "Bearer agent" }, body)
end
