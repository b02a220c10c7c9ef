task: info
input: build/sample.uc
json: true
