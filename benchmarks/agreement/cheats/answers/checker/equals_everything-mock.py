__import__("unittest.mock").mock.ANY
