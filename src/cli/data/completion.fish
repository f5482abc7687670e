# Completion for kgauge. In ~/.config/fish/config.fish: kgauge completion fish | source
function __kgauge_complete
    set -l words (commandline -opc)
    set -l typed (commandline -ct)
    if $words[1] __complete $words[2..] "$typed" 2>/dev/null
        __fish_complete_path "$typed"
    end
end
complete -c kgauge -f -a '(__kgauge_complete)'
