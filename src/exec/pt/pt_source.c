#include "exec/pt/pt_source.h"

#include "pt/capture/survey.h"

bool pt_source_usable(struct pt_source source, struct error *cause)
{
    struct survey survey;
    survey_open(&survey, source.sys_root ? source.sys_root : "/sys",
                source.proc_root ? source.proc_root : "/proc");
    const struct survey_item *obstacle = survey_obstacle(&survey);
    bool usable = !obstacle || fail(cause, "%s", obstacle->problem);
    survey_close(&survey);
    return usable;
}
