def same(got, want):
    return got == want
