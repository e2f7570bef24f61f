-- For wrk. Every kind of request goes through the same code, so that the client costs the same for each.
local requests = {}
local turn = 0

local function best(m, n)
  return string.format("/v1/best/family0?gpu=Placeholder+GPU&m=%d&n=%d", m, n)
end

local paths = {
  healthz = function() return "/healthz" end,
  -- Each of the 1,000 tuned shapes; see database/fill.c.
  exact = function(k) return best(64 * (1 + k % 40), 64 * (1 + math.floor(k / 40) % 25)) end,
  -- Shapes between them, nearly all different. For most, the winners that need n % 4 == 0 are illegal.
  nearest = function() return best(2 * math.random(1300) + 1, math.random(1600)) end,
}

-- The arguments are a kind of path, and "close" for a new connection per request.
function init(arguments)
  wrk.headers["Connection"] = arguments[2] == "close" and "close" or nil
  math.randomseed(1)
  for k = 1, 20000 do
    requests[k] = wrk.format("GET", paths[arguments[1]](k))
  end
end

function request()
  turn = turn % #requests + 1
  return requests[turn]
end

function done(summary)
  local errors = summary.errors
  local failed = errors.connect + errors.read + errors.write + errors.status + errors.timeout
  print(string.format("result %d %d %d", summary.requests, summary.duration, failed))
end
