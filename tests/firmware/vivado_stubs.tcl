# Runs a project's script with stand-ins for Vivado's commands, each of which prints its name.
lassign $argv top slack

foreach command {
    create_project synth_design opt_design place_design route_design phys_opt_design
    write_checkpoint write_bitstream write_cfgmem create_clock set_property current_design
    get_cells get_pins get_iobanks get_timing_paths quit
    report_timing_summary report_utilization report_io report_control_sets report_drc
    report_clock_utilization report_route_status report_methodology report_power
} {
    proc $command args [list puts $command]
}

proc add_files path { append ::verilog [read [open $path]] }
proc read_xdc path { source $path }
proc get_property {name object} { dict get [list SLACK $::slack] $name }

proc get_ports name {
    puts get_ports
    regexp "module $::top\\((.*?)\\)" $::verilog -> ports
    if {$name ni [split $ports ", "]} { error "there is no port $name" }
}

interp alias {} get_nets {} get_ports

source $top.tcl
