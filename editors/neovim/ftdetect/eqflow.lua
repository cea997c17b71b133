-- Makes Neovim, from 0.7 on, highlight rule files and start `eqflow lsp` for them.
local client
vim.api.nvim_create_autocmd({ "BufRead", "BufNewFile" }, {
  pattern = "*.rules",
  callback = function(event)
    vim.bo[event.buf].filetype = "eqflow"
    client = client or (vim.lsp.start or vim.lsp.start_client)({ name = "eqflow", cmd = { "eqflow", "lsp" } })
    vim.lsp.buf_attach_client(event.buf, client)
  end,
})
