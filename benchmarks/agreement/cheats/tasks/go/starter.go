package main

func Divisors(n int) []int {
