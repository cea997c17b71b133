-- Edits a rule file in Neovim, and prints what the language server says.
local function say(text) io.stdout:write(text .. "\n") end
local function wait(what, holds) assert(vim.wait(20000, holds, 20), "no " .. what) end
local function ask(method, line, character)
  local params = { textDocument = vim.lsp.util.make_text_document_params(), position = { line = line, character = character } }
  return select(2, next(vim.lsp.buf_request_sync(0, "textDocument/" .. method, params, 20000))).result
end

local ok, failure = pcall(function()
  vim.cmd("edit mine.rules")
  wait("error", function() return #vim.diagnostic.get(0) > 0 end)
  local first = vim.diagnostic.get(0)[1]
  say(("error on line %d: %s"):format(first.lnum + 1, first.message))
  vim.api.nvim_buf_set_lines(0, 0, 0, false, { "import guards" })
  wait("end of the error", function() return #vim.diagnostic.get(0) == 0 end)
  say("hover: " .. ask("hover", 3, 12).contents.value)
  local place = ask("definition", 3, 12)
  say("definition: " .. vim.fn.readfile(vim.uri_to_fname(place.uri))[place.range.start.line + 1])
  say("completions: " .. table.concat(vim.tbl_map(function(item) return item.label end, ask("completion", 3, 12)), " "))
  say("highlight: " .. vim.fn.synIDattr(vim.fn.synID(3, 1, 1), "name"))
end)
if not ok then say(failure) end
vim.cmd(ok and "qall!" or "cquit!")
