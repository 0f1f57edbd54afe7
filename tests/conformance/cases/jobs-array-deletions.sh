# An array's status follows the subjobs that ran; -t and -T list the subjobs.
array=$(as alice qsub -h -J 1-3 -- /bin/true)
qstat -Jt | awk 'NR > 2 { print $1, $5 }' | anon
qselect -T | anon
echo "a subjob that is deleted before it starts is no failure"
as alice qdel "${array/[]/[2]}"; as alice qrls "$array"; finished "$array"
job "$array" Exit_status
echo "the whole array, while a subjob runs"
array=$(as alice qsub -J 1-3 -l select=5:ncpus=8 -- /bin/sleep 100); running "${array/[]/[1]}"
try as alice qhold "${array/[]/[3]}"
as alice qdel "$array"; finished "$array"
job "$array" Exit_status
