task: verify
input: build/sample.uc
