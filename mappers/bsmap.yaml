# Untested. Without -S, it seeds from the clock.
single: bsmap -p 1 -S 1 -u {args} -d {reference} -a {reads} -o out.sam
paired: bsmap -p 1 -S 1 -u {args} -d {reference} -a {reads} -b {mates} -o out.sam
output: out.sam
quality-args: -z
