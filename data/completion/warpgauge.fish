# Completion of warpgauge for fish: warpgauge completion fish | source

function __warpgauge_complete
    set -l words (commandline --tokenize --current-process --cut-at-cursor)
    set -l word (commandline --current-token --cut-at-cursor | string unescape)
    set -l program (string replace --regex -- '^~/' "$HOME/" $words[1])
    command --query -- $program; or return
    set -e words[1]
    set -l lines ($program __complete $words "$word" 2>/dev/null)
    string join -- \n $lines[2..]

    set -l kept (string match --regex -- '^--[^=]*=' "$word")
    set -l path (string replace --regex -- '^--[^=]*=' '' "$word")
    switch "$lines[1]"
        case files
            string join -- \n "$kept"(__fish_complete_path "$path")
        case folders
            string join -- \n "$kept"(__fish_complete_directories "$path" '')
    end
end

complete --command warpgauge --no-files --arguments '(__warpgauge_complete)'
