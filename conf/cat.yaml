task: cat
input: build/sample.uc
records: "10:12"
