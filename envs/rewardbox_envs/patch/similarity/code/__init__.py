"""Reading a file as code, so that its comments, quotes and layout are not seen.

`languages` has the table. `literals` takes out the comments and writes each string in one way,
`statements` cuts what is left into statements, and `tokens` cuts those up in turn. They use
patterns that take linear time. A real parser does not, so `syntax` asks one in another process.
"""
