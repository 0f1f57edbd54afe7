# A reservation takes the server's defaults, holds jobs that ask for more time than it has, and can be forbidden.
book() { as alice pbs_rsub -I 20 -R 206003011000 -D 600 "$@" | cut -d' ' -f1; }
show() { local r; echo "pbs_rsub $*"; r=$(book "$@"); resv "$r" 'Resource_List\.(select|place|mem|walltime)'; pbs_rdel "$r"; }
show
show -l ncpus=2
show -l place=excl
q 'set server resources_default.mem=1gb,resources_default.walltime=1:00:00'
show
r=$(book -l select=1:ncpus=4:mem=2gb)
echo "a job with the server's longer walltime"
job "$(as alice qsub -q "${r%.*}" -l select=1:ncpus=1 -- /bin/true)" Resource_List.walltime
pbs_rdel "$r"
echo "switches"
q 'set server resv_enable=false'
try as alice pbs_rsub -R 206003011000 -D 600
q 'set server resv_enable=true,acl_resv_user_enable=true,acl_resv_users=bob'
try as alice pbs_rsub -R 206003011000 -D 600
