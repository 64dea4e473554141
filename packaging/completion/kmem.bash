# Bash completion for kmem. Every word comes from kmem itself, through --help and `kmem list`.
# shellcheck shell=bash

# Prints the names in the given sections of `kmem list`.
_kmem_names() {
	local section
	for section; do
		"$kmem" list "$section" 2>/dev/null | cut -d ' ' -f 1
	done
}

# Offers words for the last item of a comma-separated list.
_kmem_offer() {
	local item=${current##*,}
	mapfile -t COMPREPLY < <(compgen -P "${current%"$item"}" -W "$1" -- "$item")
}

_kmem_offer_files() {
	compopt -o filenames 2>/dev/null
	mapfile -t COMPREPLY < <(compgen -f -- "$current")
}

# Takes the option's line in --help.
_kmem_offer_value() {
	local choices='[a-z]+(\|[a-z]+)+'
	case $1 in
	*--sort=*) _kmem_offer "$(_kmem_names keys metrics)" ;;
	*--fields=*) _kmem_offer "$(_kmem_names metrics)" ;;
	*--event=*) _kmem_offer "$(_kmem_names decoders)" ;;
	*--domain=*) _kmem_offer "$(_kmem_names decoders) all" ;;
	*--filter=*)
		compopt -o nospace 2>/dev/null
		_kmem_offer "$(_kmem_names keys | sed 's/$/=/')"
		;;
	*=FILE* | *=DIR*) _kmem_offer_files ;;
	*) [[ $1 =~ $choices ]] && _kmem_offer "${BASH_REMATCH[0]//|/ }" ;;
	esac
}

_kmem() {
	local kmem=${1/#\~/$HOME} current=$2 previous=$3 subcommand=${COMP_WORDS[1]} help line
	COMPREPLY=()
	if ((COMP_CWORD == 1)) || [[ $subcommand == help ]]; then
		_kmem_offer "$("$kmem" --help | sed -n 's/^  \([a-z]*\) .*/\1/p') --help --version"
		return
	fi
	if [[ " ${COMP_WORDS[*]:0:COMP_CWORD} " == *" -- "* ]]; then
		compopt -o bashdefault -o default 2>/dev/null
		[[ $previous == -- ]] && mapfile -t COMPREPLY < <(compgen -c -- "$current")
		return
	fi

	# Readline splits --option=value into three words.
	[[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}
	help=$("$kmem" "$subcommand" --help 2>/dev/null)
	while read -r line; do
		if [[ $previous == -* && ($line == "$previous, "*=* || " $line" == *" $previous="*) ]]; then
			_kmem_offer_value "$line"
			return
		fi
	done < <(grep -E '^ +(-., )?--[a-z-]+=' <<<"$help")

	if [[ $current != -* && $subcommand == list ]]; then
		_kmem_offer "keys metrics decoders"
	elif [[ $current != -* && $subcommand =~ ^(diff|import|report)$ ]]; then
		_kmem_offer_files
	elif [[ $previous == -* || $current == -* || ${COMP_WORDS[COMP_CWORD]} != = ]]; then
		_kmem_offer "$(sed -nE 's/^ +(-., )?(--[a-z-]+).*/\2/p' <<<"$help")"
	fi
}

complete -F _kmem kmem
