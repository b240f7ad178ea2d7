import secrets


def random_uuid():
    return secrets.token_hex(16)
