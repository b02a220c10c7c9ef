# For many patterns, name their file with the key "patterns".
task: search
input: build/sample.uc
pattern: [GAATTC, GGATCC]
output: build/sites.bed
