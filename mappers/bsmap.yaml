# Untested. Without -S, it seeds from the clock. It marks a read that has several places as
# secondary, so such a read has no primary record.
single: bsmap -p 1 -S 1 -u {args} -d {reference} -a {reads} -o out.sam
paired: bsmap -p 1 -S 1 -u {args} -d {reference} -a {reads} -b {mates} -o out.sam
output: out.sam
quality-args: -z
reports-every-read: false
file-args: -o* -2
input-args: -B* -E* -a -b
