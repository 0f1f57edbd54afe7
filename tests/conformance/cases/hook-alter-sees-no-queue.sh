# A job that names no queue has an empty one when it is submitted, and an alter has none.
hook see queuejob,modifyjob <<<'import pbs; pbs.logmsg(pbs.LOG_DEBUG, "SAY %r" % (pbs.event().job.queue,))'
as alice qalter -N other "$(as alice qsub -h -- /bin/true)"
said
