/* All that libtuner exports. A release that adds functions adds a version for them. */
TUNER_0.1 {
    global:
        tuner_close;
        tuner_free;
        tuner_infer_shape;
        tuner_lookup;
        tuner_open;
        tuner_plan_json;
        tuner_plan_scratch_bytes;
        tuner_prepare;
        tuner_run;
        tuner_version;
    local:
        *;
};

TUNER_0.2 {
    global:
        tuner_element_types;
        tuner_check_server;
        tuner_parse_extent;
        tuner_reload;
        tuner_signature;
} TUNER_0.1;
