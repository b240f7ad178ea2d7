"""What backends that judge on another machine share.

Read `backend`, which gathers answers into chunks, then `retries`, and then `wire`, which is what
crosses.
"""
